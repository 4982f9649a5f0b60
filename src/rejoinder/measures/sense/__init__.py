"""Small pretrained encoders, run without PyTorch, and the model that tells whether a reply makes sense."""
