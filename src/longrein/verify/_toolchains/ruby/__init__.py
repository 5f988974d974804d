"""Ruby projects, with minitest or RSpec."""
