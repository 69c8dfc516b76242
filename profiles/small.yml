# Two CPU cores. These are the defaults in each chapter's parameters cell, so nothing changes.
{}
