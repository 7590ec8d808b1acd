"""What users see, pinned byte for byte. transcript.py explains the files."""
