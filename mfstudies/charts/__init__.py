"""The live charts and the schematic drawings of the chapters, one chapter to a module."""
