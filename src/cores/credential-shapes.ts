// Recognizes well-known credentials in free text by their shape. The command core's supervisor loads this file, so it
// imports no package. A core's message can be 1 MiB long, so every pattern must match in linear time.

export const BLANK = '[redacted]';

/** How the name of a variable, field or flag ends when its value is a credential. */
const SECRET_NAME =
  '(?:password|passwd|passphrase|secret|token|(?:api|access|account|secret|private|certificate)[-_]?key|key-data)';
/** A value that begins with a bracket was already redacted. */
const VALUE = String.raw`[^\s"'\\&,;[][^\s"'\\&,;]*`;
/** Tells "token: 9f8a7b6c5d" from "token: connection refused": it has a digit, or is longer than a word. */
const RANDOM_VALUE = String.raw`(?=[^\s"']{0,64}\d|[^\s"']{24})(?=[^\s"']{6})${VALUE}`;

/** The first group of each pattern is kept, and the rest of the match is blanked. */
const SHAPES: RegExp[] = [
  // A PEM private key, even if its end or its beginning was cut off.
  /()-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----[\s\S]*?(?:-----END [A-Z0-9 ]{1,50}-----|$)/g,
  /^(…?)[A-Za-z0-9+/=\r\n]+-----END [A-Z0-9 ]{0,30}PRIVATE KEY-----/g,
  // PEM in base64, as in a kubeconfig or a Secret.
  /()\bLS0tLS1CRUdJTi[A-Za-z0-9+/=]+/g,
  // A kubeadm bootstrap token. With no digit, it is more likely a name such as "module.kubernetesworker".
  /()(?<![\w.-])(?=[a-z.]{0,22}\d)[a-z0-9]{6}\.[a-z0-9]{16}(?![\w-]|\.\w)/g,
  /(token\W{1,4})[a-z]{6}\.[a-z]{16}\b/gi,
  // The key with which kubeadm encrypts the control plane's certificates.
  /(certificate[ -]?key\W{1,20})[0-9a-f]{64}\b/gi,
  // A k3s or RKE2 join token.
  /()\bK10[0-9a-f]{64}::[^\s"']+/g,
  // A JWT, such as a service account's token.
  /()(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*/g,
  /(\bauthorization\W{1,6}(?:basic|bearer|token) +)[\w.~+/=-]+/gi,
  new RegExp(String.raw`(\bbearer +)${RANDOM_VALUE}`, 'gi'),
  // The password in a URL, and the signature of a signed URL.
  /(:\/\/[^\s:/@"']{0,256}:)[^\s/"'[][^\s/"']{0,1024}(?=@)/g,
  /([?&](?:sig|signature|x-amz-signature|x-goog-signature)=)[\w%+/=-]+/gi,
  // Keys with a vendor's prefix: AWS, Google, DigitalOcean, GitHub, GitLab, Vault and Slack.
  /()\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/g,
  /()\b(?:AIza|ya29\.|GOCSPX-|do[opr]_v1_|gh[opsur]_|github_pat_|glpat-|hv[bs]\.|xox[abprs]-|k8s-aws-v1\.)[\w-]{20,}/g,
  // Any value whose name says that it is a credential.
  new RegExp(String.raw`(${SECRET_NAME}\\?["']? {0,40}[:=] {0,4}\\?["'])[^\s"'\\[][^"'\\\n]*`, 'gi'),
  new RegExp(`(${SECRET_NAME}=)${VALUE}`, 'gi'),
  new RegExp(`(${SECRET_NAME} {0,40}[:=] {0,4})${RANDOM_VALUE}`, 'gi'),
  new RegExp(String.raw`(--[a-z-]{0,30}${SECRET_NAME} {1,4}["']?)(?!-)${RANDOM_VALUE}`, 'gi'),
];

/** Call this before a text is truncated, because half of a credential is not recognized. */
export function blankCredentials(text: string): string {
  return SHAPES.reduce((rest, shape) => rest.replace(shape, `$1${BLANK}`), text);
}
