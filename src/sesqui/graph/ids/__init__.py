"""From users' ids to codes and numbers."""
