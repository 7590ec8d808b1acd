"""One node as a whole: its security, its limits, its log, and the folders of earlier versions."""
