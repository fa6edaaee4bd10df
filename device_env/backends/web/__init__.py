"""A web page in headless Chromium as a device: `--device web:ADDRESS`. See docs/devices/web.md."""
