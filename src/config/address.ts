export function isHttpAddress(value: string): boolean {
  return /^https?:\/\//i.test(value) && URL.canParse(value);
}

export function holdsCredentials(address: string): boolean {
  return /^\w+:\/\/[^/]*@|[?&][\w-]*(key|token)=/i.test(address);
}
