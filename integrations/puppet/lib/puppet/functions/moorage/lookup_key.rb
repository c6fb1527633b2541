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
    secret = entry[:secret] && options.fetch('sensitive', true)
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
    found = shares.reduce({}) { |all, share| all.merge(settings(share)) }
    found = shares.reduce(found) { |all, share| all.merge(translated(share, options['translator'])) }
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

  def settings(share)
    found = share['missing'].to_h { |key, why| [puppet_name(*key.split('.', 2)), { missing: "#{key} #{why}" }] }
    [*share['translations'], *share['views']].each do |component, values|
      values.each do |name, value|
        found[puppet_name(component, name)] = { value: value, secret: share['secret'].include?("#{component}.#{name}") }
      end
    end
    found
  end

  # Without a result, nobody knows which keys it would have answered, so none is.
  def translated(share, translator)
    share['views'].each_with_object({}) do |(component, view), found|
      key = "#{component}.#{translator}"
      refuse("#{key} #{share['missing'][key]}") if share['missing'].key?(key)
      result = share['translations'].fetch(component, {}).fetch(translator, {})
      refuse("#{key} gives no mapping; name another with the option translator") unless result.is_a?(Hash)
      plain = view.reject { |name, _| share['secret'].include?("#{component}.#{name}") }.values
      result.each do |name, value|
        found[name] = { value: value, secret: share['secret'].include?(key) && secret?(value, view, plain) }
      end
    end
  end

  # Of a result that was made from a secret, only what cannot be one is passed on as it is.
  def secret?(value, view, plain)
    return false if plain.include?(value)

    view.value?(value) || [String, Array, Hash].any? { |kind| value.is_a?(kind) }
  end
end
