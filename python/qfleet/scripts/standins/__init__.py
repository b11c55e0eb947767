"""What scripts import in place of the modules that talk to hardware or to QLabs."""
