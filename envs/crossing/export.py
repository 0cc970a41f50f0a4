"""Controllers in the formats of fuzzy-logic tools: fuzzylite's FLL and MATLAB's FIS.

Both hold the rule base alone. Whoever uses a gap controller computes its inputs, and adds its output to the cruising
speed.
"""

from roadbed.envs.crossing.controllers import Controller

FAR = 1e6  # where the outer terms end; FIS has no infinity


def to_fll(design: Controller) -> str:
    lines = [f"Engine: {_name(design)}"]
    for name, terms in _terms(design).items():
        lines += [f"InputVariable: {name}", f"  description: {design.UNITS[name]}", "  enabled: true"]
        lines += [f"  range: {_numbers(design.INPUT_RANGE)}", "  lock-range: false"]
        for term, corners in terms.items():
            lines.append(f"  term: {term} {'Triangle' if len(corners) == 3 else 'Trapezoid'} {_numbers(corners)}")
    lines += [f"OutputVariable: {design.OUTPUT}", "  description: km/h", "  enabled: true"]
    lines += [f"  range: {_numbers(design.OUTPUT_RANGE)}", "  lock-range: false", "  aggregation: none"]
    lines += ["  defuzzifier: WeightedAverage TakagiSugeno", "  default: nan", "  lock-previous: false"]
    lines += [f"  term: r{number} Constant {value!r}" for number, value in enumerate(design.consequents_kmh, 1)]
    lines += ["RuleBlock: rules", "  enabled: true", "  conjunction: Minimum", "  disjunction: none"]
    lines += ["  implication: none", "  activation: General"]
    for number, (antecedent, _) in enumerate(design.rules(), 1):
        condition = " and ".join(f"{name} is {term}" for name, term in antecedent.items())
        lines.append(f"  rule: if {condition} then {design.OUTPUT} is r{number}")
    return "\n".join(lines) + "\n"


def to_fis(design: Controller) -> str:
    rules = design.rules()
    lines = ["[System]", f"Name='{_name(design)}'", "Type='sugeno'", "Version=2.0", f"NumInputs={len(design.TERMS)}"]
    lines += ["NumOutputs=1", f"NumRules={len(rules)}", "AndMethod='min'", "OrMethod='max'", "ImpMethod='prod'"]
    lines += ["AggMethod='sum'", "DefuzzMethod='wtaver'"]
    for place, (name, terms) in enumerate(_terms(design).items(), 1):
        lines += ["", f"[Input{place}]", f"Name='{name}'", f"Range=[{_numbers(design.INPUT_RANGE)}]", "NumMFs=3"]
        for number, (term, corners) in enumerate(terms.items(), 1):
            lines.append(f"MF{number}='{term}':'{'trimf' if len(corners) == 3 else 'trapmf'}',[{_numbers(corners)}]")
    lines += ["", "[Output1]", f"Name='{design.OUTPUT}'", f"Range=[{_numbers(design.OUTPUT_RANGE)}]"]
    lines.append(f"NumMFs={len(rules)}")
    lines += [f"MF{number}='r{number}':'constant',[{value!r}]" for number, (_, value) in enumerate(rules, 1)]
    lines += ["", "[Rules]"]
    for number, (antecedent, _) in enumerate(rules, 1):
        indices = " ".join(str(design.TERMS[name].index(term) + 1) for name, term in antecedent.items())
        lines.append(f"{indices}, {number} (1) : 1")
    return "\n".join(lines) + "\n"


def _name(design: Controller) -> str:
    return design.kind.replace("-", "_")


def _terms(design: Controller) -> dict[str, dict[str, tuple[float, ...]]]:
    """The corners of every term, by input."""
    terms = {}
    for name, (x1, x2, x3) in design.points().items():
        corners = (-2 * FAR, -FAR, x1, x2), (x1, x2, x3), (x2, x3, FAR, 2 * FAR)
        terms[name] = dict(zip(design.TERMS[name], corners, strict=True))
    return terms


def _numbers(values: tuple[float, ...]) -> str:
    return " ".join(repr(float(value)) for value in values)
