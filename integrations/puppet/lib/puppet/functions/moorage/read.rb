require 'json'
require 'net/http'
require 'openssl'

# @summary Reads one host's inventory from a server, a site's store or an export. It fails rather than give less.
# @api private
Puppet::Functions.create_function(:'moorage::read') do
  dispatch :read do
    param 'Hash', :options
    param 'Puppet::LookupContext', :context
  end

  def read(options, context)
    kinds = options.keys & %w[server site export]
    refuse('its options need exactly one of server, site and export') unless kinds.size == 1
    name = options[kinds.first]
    inventory =
      case kinds.first
      when 'server' then parse(ask(name, options), name)
      when 'site' then parse(run(name, options), name)
      else context.cached_file_data(readable(name)) { parse(text_of(name), name) }
      end
    return inventory if inventory.is_a?(Hash) && inventory['format'] == 1 && inventory['hosts'].is_a?(Hash)

    refuse("#{name} gives no inventory of format 1; check it, or upgrade this module")
  end

  def refuse(message)
    raise Puppet::DataBinding::LookupError, "moorage: #{message}"
  end

  # The parser's own message would quote the text, which holds secrets.
  def parse(text, name)
    JSON.parse(text.dup.force_encoding('UTF-8'), max_nesting: false)
  rescue JSON::ParserError
    refuse("#{name} gives no whole JSON document; an export is made by `moorage inventory --to FILE`")
  end

  def readable(path)
    File.file?(path) && File.readable?(path) ? path : refuse("cannot read #{path}; check the path and its permissions")
  end

  def text_of(path)
    File.open(readable(path), 'rb:BOM|UTF-8') { |file| file.read.encode('UTF-8') }
  rescue EncodingError
    refuse("#{path} is not Unicode text; save it as UTF-8")
  end

  def token(options)
    path = options['token_file'] || refuse('a server needs the option token_file')
    text = text_of(path).b.strip
    text.match?(/\A[!-~]+\z/) ? text : refuse("#{path} must hold one token, as `moorage token create` prints it")
  end

  def ask(server, options)
    query = URI.encode_www_form(options.slice('host', 'site_wide', 'reveal'))
    url = URI("#{server.chomp('/')}/v1/inventory?#{query}")
    refuse("#{server} is no http or https URL") unless url.is_a?(URI::HTTP) && url.hostname
    reply = get(url, { 'Authorization' => "Bearer #{token(options)}" }, options)
    reply.code == '200' ? reply.body.to_s : refuse("#{server} answers #{reply.code}: #{detail(reply)}")
  rescue URI::InvalidURIError
    refuse("#{server} is no http or https URL")
  rescue OpenSSL::SSL::SSLError => e
    refuse("#{server} cannot be reached over TLS (#{e.message}); name its authority's certificate with ca_file")
  rescue SystemCallError, IOError, SocketError, Timeout::Error, OpenSSL::OpenSSLError, Net::HTTPBadResponse => e
    refuse("#{server} does not answer (#{e.message}); check that `moorage serve` runs there")
  end

  # No proxy and no redirect: the token goes to the server alone.
  def get(url, headers, options)
    settings = { use_ssl: url.scheme == 'https', max_retries: 0 }
    settings[:ca_file] = readable(options['ca_file']) if options['ca_file']
    %i[open_timeout read_timeout].each { |name| settings[name] = options['timeout'] }
    Net::HTTP.start(url.hostname, url.port, nil, nil, nil, nil, settings) { |http| http.get(url.request_uri, headers) }
  end

  def detail(reply)
    problem = JSON.parse(reply.body.to_s.dup.force_encoding('UTF-8'))
    (problem.is_a?(Hash) && problem['detail']) || reply.message
  rescue JSON::ParserError
    reply.message
  end

  # Puppet Server can start programs only through Puppet's own `execute`, which has no deadline and one stream.
  def run(site, options)
    program, seconds = options.fetch('command', 'moorage'), options['timeout']
    words = ['timeout', '--kill-after=5', seconds.to_s, 'env', '--unset=MOORAGE_SERVER', program]
    words += ['-C', site, 'inventory', '--json', "--host=#{options['host']}"]
    words += { 'site_wide' => '--site-wide', 'reveal' => '--reveal' }.select { |name, _| options[name] }.values
    ran = Puppet::Util::Execution.execute(words, failonfail: false, combine: true, override_locale: false)
    found, messages = String.new(ran).force_encoding('UTF-8').scrub.lines.partition { |line| line.start_with?('{') }
    case ran.exitstatus
    when 0 then found.join
    when 124, 137 then refuse("#{program} has not read #{site} within #{seconds} s; check its store")
    when 126, 127 then refuse("cannot run #{program}; install it, or name it with the option command")
    else refuse("#{program} cannot read #{site}: #{messages.join.strip}")
    end
  end
end
