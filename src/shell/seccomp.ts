// A read-only mount does not stop a program from connecting to a Unix socket, such as Docker's. This filter does.

const ARCHITECTURES: Record<string, { audit: number; socket: number; socketpair: number }> = {
  x64: { audit: 0xc000003e, socket: 41, socketpair: 53 },
  arm64: { audit: 0xc00000b7, socket: 198, socketpair: 199 },
};
const IO_URING_SETUP = 425;
const FOREIGN_CALLS = 0x40000000;
/** These stay inside the sandbox's own, empty, network. */
const [AF_INET, AF_INET6, AF_NETLINK] = [2, 10, 16];
/** A pair of these is connected for good, while a datagram socket could still be sent anywhere. */
const [SOCK_STREAM, SOCK_SEQPACKET, SOCK_TYPE_MASK] = [1, 5, 0xf];

const [LOAD, AND, IF_EQUAL, IF_AT_LEAST, RETURN] = [0x20, 0x54, 0x15, 0x35, 0x06];
/** Offsets in the kernel's `seccomp_data`. */
const [CALL, ARCHITECTURE, FIRST_ARGUMENT, SECOND_ARGUMENT] = [0, 4, 16, 24];
const [ALLOW, EACCES, ENOSYS] = [0x7fff0000, 0x5000d, 0x50026];

interface Instruction {
  label?: string;
  code: number;
  value: number;
  yes?: string;
  no?: string;
}

function assemble(program: Instruction[]): Buffer {
  const bytes = Buffer.alloc(program.length * 8);
  program.forEach(({ code, value, yes, no }, index) => {
    const jump = (to?: string): number => (to ? program.findIndex(({ label }) => label === to) - index - 1 : 0);
    bytes.writeUInt16LE(code, index * 8);
    bytes.set([jump(yes), jump(no)], index * 8 + 2);
    bytes.writeUInt32LE(value, index * 8 + 4);
  });
  return bytes;
}

/** Undefined on a processor whose call numbers are not listed here. */
export function socketFilter(): Buffer | undefined {
  const numbers = ARCHITECTURES[process.arch];
  if (!numbers) return undefined;
  return assemble([
    { code: LOAD, value: ARCHITECTURE },
    { code: IF_EQUAL, value: numbers.audit, no: 'absent' },
    { code: LOAD, value: CALL },
    { code: IF_AT_LEAST, value: FOREIGN_CALLS, yes: 'absent' },
    { code: IF_EQUAL, value: IO_URING_SETUP, yes: 'absent' },
    { code: IF_EQUAL, value: numbers.socketpair, yes: 'pair' },
    { code: IF_EQUAL, value: numbers.socket, no: 'allow' },
    { code: LOAD, value: FIRST_ARGUMENT },
    { code: IF_EQUAL, value: AF_INET, yes: 'allow' },
    { code: IF_EQUAL, value: AF_INET6, yes: 'allow' },
    { code: IF_EQUAL, value: AF_NETLINK, yes: 'allow', no: 'deny' },
    { label: 'pair', code: LOAD, value: SECOND_ARGUMENT },
    { code: AND, value: SOCK_TYPE_MASK },
    { code: IF_EQUAL, value: SOCK_STREAM, yes: 'allow' },
    { code: IF_EQUAL, value: SOCK_SEQPACKET, yes: 'allow', no: 'deny' },
    { label: 'allow', code: RETURN, value: ALLOW },
    { label: 'deny', code: RETURN, value: EACCES },
    { label: 'absent', code: RETURN, value: ENOSYS },
  ]);
}
