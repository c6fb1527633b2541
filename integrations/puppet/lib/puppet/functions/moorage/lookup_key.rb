# @summary A Hiera 5 backend: a host's settings as COMPONENT::SETTING, and the keys of its Hiera translators.
#
# It is a `lookup_key` function because Hiera would interpolate what a `data_hash` gives, and so change a password
# that holds `%{`.
Puppet::Functions.create_function(:'moorage::lookup_key') do
  dispatch :lookup_key do
    param 'Variant[String, Numeric]', :key
    param <<-TYPE, :options
      Struct[{
        host => String,
        Optional[server] => String[1], Optional[token_file] => String[1], Optional[ca_file] => String[1],
        Optional[site] => String[1], Optional[command] => String[1], Optional[export] => String[1],
        Optional[translator] => String[1], Optional[timeout] => Integer[1],
        Optional[site_wide] => Boolean, Optional[reveal] => Boolean,
        Optional[sensitive] => Boolean, Optional[optional] => Boolean,
      }]
    TYPE
    param 'Puppet::LookupContext', :context
  end

  def lookup_key(key, options, context)
    # Hiera keeps this cache for one compilation.
    context.cache(:entries, entries(options, context)) unless context.cache_has_key(:entries)
    entry = context.cached_value(:entries)[key] || context.not_found
    refuse(entry[:missing]) if entry[:missing]
    # Hiera reads this key itself, and takes only a plain mapping.
    secret = entry[:secret] && key != 'lookup_options'
    # An export may hold secrets that its reader has not asked for.
    refuse("#{key} is secret, and was read without `reveal`") if secret && !options.fetch('reveal', true)
    secret &&= options.fetch('sensitive', true)
    secret ? Puppet::Pops::Types::PSensitiveType::Sensitive.new(entry[:value]) : entry[:value]
  end

  def refuse(message)
    raise Puppet::DataBinding::LookupError, "moorage: #{message}"
  end

  def entries(given, context)
    options = { 'site_wide' => false, 'reveal' => true, 'timeout' => 30, 'translator' => 'hiera' }.merge(given)
    refuse("the option host is empty; check the fact that it is made from") if options['host'].empty?
    inventory = call_function('moorage::read', options, context)
    context.explain { "Moorage's revision #{inventory['revision']}, for #{options['host']}" }
    shares = shares(inventory, options)
    found = unambiguous(shares.flat_map { |share| settings(share) })
    shares.each { |share| found.merge!(unambiguous(translated(share, options['translator']))) }
    own = inventory['hosts'][options['host']]
    own ? { 'moorage::host' => { value: own['host'] }, 'moorage::components' => classes(own) }.merge(found) : found
  end

  def shares(inventory, options)
    own = inventory['hosts'][options['host']]
    unless own || options['optional']
      refuse("the site has no host '#{options['host']}'; correct the option host, or set optional: true")
    end
    if options['site_wide'] && !inventory['site']
      refuse("site_wide needs more than one host's token or export; link the values into a placed component instead")
    end
    [(inventory['site'] if options['site_wide']), own].compact
  end

  def puppet_name(*parts)
    parts.join('::').tr('-', '_')
  end

  def classes(share)
    { value: share['views'].keys.map { |component| puppet_name(component) } }
  end

  # By Hiera's key. Of two entries that disagree on one, neither is given, since the order would decide.
  def unambiguous(entries)
    entries.group_by { |entry| entry[:key] }.to_h do |key, rivals|
      agreed = rivals.uniq { |rival| rival.slice(:value, :missing) }.one?
      next [key, rivals.find { |rival| rival[:secret] } || rivals.first] if agreed

      givers = rivals.map { |rival| rival[:from] }.join(' and ')
      [key, { missing: "#{givers} disagree on #{key}; rename one of them" }]
    end
  end

  def settings(share)
    missing = share['missing'].map do |key, why|
      { key: puppet_name(*key.split('.', 2)), from: key, missing: "#{key} #{why}" }
    end
    missing + [*share['translations'], *share['views']].flat_map do |component, values|
      values.map do |name, value|
        key = "#{component}.#{name}"
        { key: puppet_name(component, name), from: key, value: value, secret: share['secret'].include?(key) }
      end
    end
  end

  # Without a result, nobody knows which keys it would have answered, so none is.
  def translated(share, translator)
    share['views'].flat_map do |component, view|
      key = "#{component}.#{translator}"
      refuse("#{key} #{share['missing'][key]}") if share['missing'].key?(key)
      result = share['translations'].fetch(component, {}).fetch(translator, {})
      refuse("#{key} gives no mapping; name another with the option translator") unless result.is_a?(Hash)
      plain = view.reject { |name, _| share['secret'].include?("#{component}.#{name}") }.values
      result.map do |name, value|
        { key: name, from: key, value: value, secret: share['secret'].include?(key) && secret?(value, view, plain) }
      end
    end
  end

  # Of a result that was made from a secret, only what cannot be one is passed on as it is.
  def secret?(value, view, plain)
    return false if plain.include?(value)

    view.value?(value) || [String, Array, Hash].any? { |kind| value.is_a?(kind) }
  end
end
