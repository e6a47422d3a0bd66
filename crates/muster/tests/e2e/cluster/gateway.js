// A gRPC proxy on loopback that lets only one bearer token through to a port. It logs each call to
// gateway.log, and passes no action on while gateway.hold exists.
const fs = require('node:fs');
const http2 = require('node:http2');

const [port, token, scheme] = process.argv.slice(1);
const server = http2.connect(`http://127.0.0.1:${port}`);
const read = (name) => fs.readFileSync(`${name}.pem`);
const gateway =
  scheme === 'grpcs'
    ? http2.createSecureServer({ ca: read('ca'), cert: read('server'), key: read('key'), requestCert: true })
    : http2.createServer();
const LOGGED = 1 << 16;

gateway.on('stream', (near, headers) => {
  near.on('error', () => {});
  const method = headers[':path'];
  if (headers.authorization !== `Bearer ${token}`) {
    const refusal = { 'grpc-status': 16, 'grpc-message': `${headers.authorization} is not valid` };
    return near.respond({ ':status': 200, 'content-type': 'application/grpc', ...refusal }, { endStream: true });
  }
  const tool = Buffer.from(headers['build.bazel.remote.execution.v2.requestmetadata-bin'], 'base64').toString();
  let body = '';
  near.on('data', (chunk) => (body += body.length < LOGGED ? chunk.toString('latin1') : ''));
  near.on('end', () => fs.appendFileSync('gateway.log', `${JSON.stringify({ method, tool, body })}\n`));
  if (method.endsWith('/Execute') && fs.existsSync('gateway.hold')) return;

  const far = server.request(headers);
  let trailers = {};
  far.on('error', () => {}).on('trailers', (given) => (trailers = given));
  far.on('response', (answer) => {
    if (near.destroyed) return;
    if ('grpc-status' in answer) return near.respond(answer, { endStream: true });
    near.respond(answer, { waitForTrailers: true });
    far.pipe(near.on('wantTrailers', () => near.sendTrailers(trailers)));
  });
  near.pipe(far);
});
gateway.listen(0, '127.0.0.1', () => fs.writeFileSync('gateway.port', `${gateway.address().port}\n`));
