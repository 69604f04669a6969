"""EG-PCS-Net: which street looks safer to cycle, and where people look to judge it."""
