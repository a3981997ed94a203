export function isHttpAddress(value: string): boolean {
  return /^https?:\/\//i.test(value) && URL.canParse(value);
}

export function isProxyAddress(value: string): boolean {
  return /^(https?|socks(4a?|5h?)?):\/\/[^/]/i.test(value) && URL.canParse(value);
}

export function holdsCredentials(address: string): boolean {
  return /^\w+:\/\/[^/]*@|[?&][\w-]*(key|token)=/i.test(address);
}
