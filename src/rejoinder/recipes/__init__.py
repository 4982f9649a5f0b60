"""The catalogue of steps, TOML recipes and sweeps."""
