"""The models that votary draws from: servers, models in this process, and functions."""
