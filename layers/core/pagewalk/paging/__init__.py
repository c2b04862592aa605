"""How a walk gets from page to page, and when it stops. No I/O and no clock."""
