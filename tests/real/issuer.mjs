// An OpenID provider with the device flow. Reusing a refresh token revokes the whole sign-in.
import { createServer } from "node:http";

const { default: Provider } = await import(process.argv[2]);
// With an audience, access tokens are JWTs for it, and each login is a verified email address.
const audience = process.argv[3];
const resourceIndicators = {
  defaultResource: () => audience,
  useGrantedResource: () => true,
  getResourceServerInfo: () => ({ scope: "openid", accessTokenFormat: "jwt" }),
};
const extraTokenClaims = (_, token) => ({ email: token.accountId, email_verified: true });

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
    features: {
      deviceFlow: { enabled: true },
      revocation: { enabled: true },
      ...(audience && { resourceIndicators }),
    },
    ...(audience && { extraTokenClaims }),
    rotateRefreshToken: true,
  });
  server.on("request", provider.callback());
  console.log(url);
});
