# frozen_string_literal: true

require 'json'
require 'puppet/application'
require 'puppet/node'
require 'puppet/parser/compiler'
require 'puppet/pops'

# The subcommand through which `moorage import hiera` asks Puppet what a Hiera tree gives each node.
# It compiles no manifest, and prints one line of JSON.
class Puppet::Application::Moorage_reader < Puppet::Application
  MARK = 'moorage-import:'
  FUNCTIONS = %w[yaml_data json_data eyaml_lookup_key].freeze
  Lookup = Puppet::Pops::Lookup

  class Refusal < StandardError; end

  run_mode :server

  def setup
    Puppet::Util::Log.newdestination(:console)
    Puppet::Util::Log.level = :err
  end

  def main
    request = JSON.parse($stdin.read)
    @files = {}
    Puppet[:code] = 'undef'
    answer = begin
      { nodes: request['facts'].map { |path| resolve(*read_facts(path)) }, files: @files }
    rescue StandardError, Psych::SyntaxError => e
      { error: e.message }
    end
    $stdout.write("\n#{MARK}#{JSON.generate(answer, max_nesting: false)}\n")
  end

  private

  # What `facter --json` or `puppet facts` printed, or what a Puppet server keeps.
  def read_facts(path)
    text = File.read(path, mode: 'rb:BOM|UTF-8').encode('UTF-8').gsub(%r{ !ruby/\S+}, '')
    data = path.end_with?('.json') ? JSON.parse(text) : Puppet::Util::Yaml.safe_load(text, [Symbol, Time, Date], path)
    raise Refusal, "#{path}: this is no mapping of facts" unless data.is_a?(Hash)

    wrapped = data['name'].is_a?(String) && data['values'].is_a?(Hash)
    [wrapped ? data['name'] : File.basename(path, '.*'), wrapped ? data['values'] : data, path]
  rescue JSON::ParserError
    raise Refusal, "#{path}: this is not valid JSON"
  end

  def resolve(name, facts, path)
    hostname, _, domain = name.partition('.')
    trusted = { 'certname' => name, 'hostname' => hostname, 'domain' => domain, 'authenticated' => 'remote' }
    trusted = trusted.merge('extensions' => {}).merge(facts['trusted'] || {})
    facts = { 'clientcert' => name }.merge(facts.reject { |key, _| %w[trusted facts server_facts].include?(key) })
    node = Puppet::Node.new(name, facts: Puppet::Node::Facts.new(name, facts), environment: Puppet[:environment])
    node.merge(facts)
    node.trusted_data = trusted
    compiler = Puppet::Parser::Compiler.new(node)
    found = nil
    compiler.compile do |catalog|
      found = look_up(compiler.topscope).merge(name: name, facts_file: path)
      catalog
    end
    found
  end

  def look_up(scope)
    found = { values: {}, failures: {}, merges: {}, sensitive: [], losses: {}, variables: {} }
    invocation = Lookup::Invocation.new(scope)
    adapter = invocation.lookup_adapter
    locations = locations_of(invocation)
    found[:paths] = locations.select(&:exist?).map { |it| [it.location.to_s, it.original_location] }
    data = found[:paths].map { |path, _| @files[path][:data] }
    texts = [*data.map { |it| JSON.generate(it, max_nesting: false) }, *locations.map(&:original_location)]
    texts.flat_map { |text| variables_in(text) }.uniq.each { |it| found[:variables][it] = interpolated(it, scope) }
    (data.flat_map(&:keys).uniq - ['lookup_options']).each { |key| look_up_key(key, scope, adapter, found) }
    found
  end

  def look_up_key(key, scope, adapter, found)
    name = key.include?('.') ? "\"#{key}\"" : key
    value = Lookup.lookup(name, nil, nil, false, nil, Lookup::Invocation.new(scope))
    marks = {}
    found[:values][key] = encoded(value, marks)
    found[:sensitive] << key if marks[:sensitive]
    found[:losses][key] = marks[:loss] if marks[:loss]
    invocation = Lookup::Invocation.new(scope)
    parsed = Lookup::LookupKey.new(name)
    options = invocation.lookup(parsed, parsed.module_name) { adapter.lookup_lookup_options(parsed, invocation) }
    merge = options && options['merge']
    found[:merges][key] = (merge.is_a?(Hash) ? merge['strategy'] : merge).to_s if merge
  rescue StandardError => e
    found[:values].delete(key)
    found[:failures][key] = e.message
  end

  # Every file that the hierarchy names for this node, the strongest first.
  def locations_of(invocation)
    provider = invocation.lookup_adapter.send(:global_provider, invocation)
    provider.config(invocation).configured_data_providers(invocation, provider).flat_map do |level|
      function = level.respond_to?(:function_name) ? level.function_name : 'a Hiera 3 backend'
      unless FUNCTIONS.include?(function)
        raise Refusal, "#{level.name} uses #{function}, whose keys cannot be listed; " \
                       'import a copy of hiera.yaml without that level'
      end
      locations = (level.locations || []).compact
      locations.select(&:exist?).each { |it| read_file(it.location.to_s, function) }
      locations
    end
  end

  def read_file(path, function)
    return if @files.key?(path)

    eyaml = function == 'eyaml_lookup_key'
    if eyaml && !Puppet.features.hiera_eyaml?
      raise Refusal, "#{path} is read with eyaml, which Puppet does not have; " \
                     'install it with `apt install hiera-eyaml`, or with `gem install hiera-eyaml` in Puppet\'s Ruby'
    end
    text = File.read(path, mode: 'rb:BOM|UTF-8').encode('UTF-8')
    data = function == 'json_data' ? JSON.parse(text) : Puppet::Util::Yaml.safe_load(text, [Symbol], path)
    @files[path] = { data: data.is_a?(Hash) ? encoded(data, {}) : {}, lines: lines_of(text), eyaml: eyaml }
  rescue JSON::ParserError
    raise Refusal, "#{path}: this is not valid JSON"
  end

  def lines_of(text)
    root = (Psych.parse(text) || nil)&.root
    keys = root.is_a?(Psych::Nodes::Mapping) ? root.children.each_slice(2).map(&:first) : []
    keys.grep(Psych::Nodes::Scalar).to_h { |key| [key.value, key.start_line + 1] }
  rescue Psych::SyntaxError
    {}
  end

  def variables_in(text)
    text.gsub('\\"', '"').scan(/%\{([^}]*)\}/).flatten.map(&:strip).filter_map do |inner|
      call = inner.match(/\A(\w+)\(["'](.+)["']\)\z/)
      call ? (call[2] if call[1] == 'scope') : inner
    end
  end

  def interpolated(variable, scope)
    Object.new.extend(Lookup::Interpolation).interpolate("%{#{variable}}", Lookup::Invocation.new(scope), false)
  rescue StandardError
    ''
  end

  def encoded(value, marks)
    case value
    when Puppet::Pops::Types::PSensitiveType::Sensitive
      marks[:sensitive] = true
      encoded(value.unwrap, marks)
    when Hash
      marks[:loss] = 'a key that is not text' unless value.keys.all?(String)
      value.to_h { |key, item| [key.to_s, encoded(item, marks)] }
    when Array then value.map { |item| encoded(item, marks) }
    when String, true, false, nil then value
    else
      return value if value.is_a?(Integer) ? value.bit_length < 64 : value.is_a?(Float) && value.finite?

      marks[:loss] = "a value of the type #{value.class.name.split('::').last}"
      value.to_s
    end
  end
end
