"""What programs and their input languages mean, for the rules that share that knowledge."""
