"""What is simulated and measured. Nothing here imports `roadbed.evolution`."""
