"""What the microscope works out from pictures and positions. Nothing here sees a device."""
