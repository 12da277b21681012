"""The jobs. Each gathers facts, decides, renders a text and writes it, and may run twice."""
