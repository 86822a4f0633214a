from benchmarks.model_data import members

__all__ = ["members"]
