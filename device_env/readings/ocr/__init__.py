"""OCR by template matching: ink is segmented into glyphs, which are matched with digit masks."""
