TEXT = "as submitted"
