"""What is known of Ruby without loading its toolchain."""

from longrein.verify._model.facts import Facts, ProjectKind, ToolCaches, late

RUBY = Facts(
    name="ruby",
    load=late("ruby.toolchain:Ruby"),
    signs=(".rb", "Gemfile"),
    lockfiles=("Gemfile.lock",),
    kinds={"Gemfile": ProjectKind("Ruby", {"test": "bundle exec rake test"})},
    own_commands=tuple(f"{start}{end}" for start in ("", "bundle exec ") for end in ("rspec", "rake test")),
    target_takers={"rake": ()},
    test_commands={"Gemfile": "bundle exec rake test"},
    recipes={"rake": ("Rakefile",)},
    caches=(ToolCaches("bundle", ("$HOME/.bundle/cache",)),),
)
