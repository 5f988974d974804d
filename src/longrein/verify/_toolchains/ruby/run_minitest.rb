# Loads the test files that longrein names, and appends each result of minitest's to its report.
require "json"
require "minitest"

folder = ARGV.shift
ORDER = JSON.parse(File.read(File.join(folder, "order.json")))

class LongreinReporter < Minitest::AbstractReporter
  def initialize(file)
    super()
    @report = File.open(file, "a").tap { |stream| stream.sync = true }
  end

  def write(fields)
    @report.puts(JSON.generate(fields.transform_values { |value| value.is_a?(String) ? value.scrub : value }))
  end

  def record(result)
    # A spec's name has its position, which a new one above it would change.
    name = "#{result.klass}##{result.name.sub(/\Atest_\d{4}_/, "")}"
    outcome = result.skipped? ? "skipped" : result.passed? ? "passed" : "failed"
    said = result.failures.map { |failure| "#{failure.message}\n#{failure.location}" }.join("\n")
    write(test: name, file: result.source_location.first, outcome: outcome, message: said[0, 16_000])
  end

  def report
    write(finished: true)
  end
end

REPORTER = LongreinReporter.new(File.join(folder, "report.jsonl"))

ORDER["files"].each do |file|
  require File.expand_path(file)
rescue ScriptError, StandardError => error
  path = File.expand_path(file)
  REPORTER.write(test: path, file: path, outcome: "failed", message: error.full_message(highlight: false))
end

# After the plugins, since one of them may replace all reporters.
Minitest.singleton_class.prepend(Module.new do
  def init_plugins(options)
    super
    reporter << REPORTER
  end
end)

methods = ORDER["names"].map { |name| Regexp.escape(name.partition("#").last) }
ARGV.push("--name", "/(?:#{methods.join("|")})$/") unless methods.empty?
require "minitest/autorun"
