"""What checks may write to and reach."""
