"""The features' jobs. Each gathers facts, decides, and writes a text, and may run twice."""
