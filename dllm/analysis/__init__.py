"""What the answers say beyond the model: weaknesses, faulty exercises, and how good the model is."""
