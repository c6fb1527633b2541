"""Rolling reboots: their stored progress, and every decision about them. `site/reboot_driver.py` carries them out."""
