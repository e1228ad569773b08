"""All that runs beside a solution."""
