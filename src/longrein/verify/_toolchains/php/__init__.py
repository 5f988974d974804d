"""PHP projects, with PHPUnit."""
