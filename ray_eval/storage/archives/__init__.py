"""Zips, tars and working copies, each as an index of folders whose members can be read by range."""
