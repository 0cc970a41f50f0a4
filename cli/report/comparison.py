"""The report on several designs that were validated side by side."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from roadbed.cli.report.codesign_findings import pair_findings
from roadbed.cli.report.findings import analysis_findings, comparison_findings
from roadbed.cli.report.page import Section, page, report_style
from roadbed.cli.report.run import validation_summary, verdict_sections
from roadbed.cli.report.summary import headline, unmet

DRAWN = 6  # designs that get pictures of their own
CLIP_FRAMES = 30


def comparison_page(study: Any, designs: Mapping[str, Any], result: Mapping[str, Any]) -> str:
    found = result["designs"]
    with report_style():
        sections = verdict_sections(result)
        sections += [Section(title, text, table=table) for title, text, table in comparison_findings(found)]
        sections += [Section(title, text, table=table) for title, text, table in pair_findings(result)]
        for place, (name, design) in enumerate(designs.items()):
            own = [Section("Requirements that are not met", "\n".join(unmet(found[name]["validation"])))]
            own = own[: bool(own[0].text)]
            if study.kind == "layout" and place < DRAWN:
                own += _layout_sections(study, design, found[name].get("analysis"))
            sections += [replace(each, title=f"{name}: {each.title[0].lower()}{each.title[1:]}") for each in own]
        firsts = {name: headline(own)[0] for name, own in list(found.items())[:DRAWN]}
        cards = [card._replace(label=f"{name}: {card.label.lower()}") for name, card in firsts.items()]
        return page(f"{len(designs)} designs side by side", cards, sections, validation_summary(result))


def _layout_sections(study: Any, layout: Any, analysis: Any) -> list[Section]:
    from roadbed.cli.report import misses
    from roadbed.cli.report.layout_maps import layout_figure

    found = [Section("The layout", figure=layout_figure(study, layout))]
    if analysis:
        found.append(misses.blind_section(study, layout, analysis))
        found += [Section(title, text, table=table) for title, text, table in analysis_findings(analysis)[2:]]
        found += misses.clip_sections(study.held_out, layout, analysis["worst_misses"][:1], CLIP_FRAMES)
    return found
