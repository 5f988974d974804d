"""Events, reports and errors as a terminal shows them."""
