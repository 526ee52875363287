"""Made from `schemas/` by `schemas/generate`. Do not edit."""
