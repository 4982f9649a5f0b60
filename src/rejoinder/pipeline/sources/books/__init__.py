"""From novels, plays and OCR to quotations, speakers and conversations."""
