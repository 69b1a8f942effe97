"""Running notebooks headlessly, and publishing what they found."""
