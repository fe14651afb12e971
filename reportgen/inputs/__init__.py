"""Reading tables and aligning them with a model."""
