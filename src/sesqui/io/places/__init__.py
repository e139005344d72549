"""Where bytes come from: paths, globs, folders, pipes and object stores."""
