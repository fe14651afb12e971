"""The sections that reviews and experiments both have."""
