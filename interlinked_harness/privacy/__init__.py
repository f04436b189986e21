"""The privacy scanner: a model and pattern rules that find personal data and secrets in text."""
