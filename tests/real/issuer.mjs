// An OpenID provider with the device flow. Reusing a refresh token revokes the whole sign-in.
import { createServer } from "node:http";

const { default: Provider } = await import(process.argv[2]);
const server = createServer().listen(0, "127.0.0.1", () => {
  const url = `http://127.0.0.1:${server.address().port}`;
  const provider = new Provider(url, {
    clients: [{
      client_id: "kemory-cli",
      token_endpoint_auth_method: "none",
      grant_types: ["urn:ietf:params:oauth:grant-type:device_code", "refresh_token"],
      response_types: [],
      redirect_uris: [],
    }],
    features: { deviceFlow: { enabled: true }, revocation: { enabled: true } },
    rotateRefreshToken: true,
  });
  server.on("request", provider.callback());
  console.log(url);
});
