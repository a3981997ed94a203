import { note, raise } from '../call.ts';
import { has, valuesOf } from '../options.ts';
import { CONTAINER_TABLE, EVERY_CONTAINER, WORD } from '../values.ts';
import { does, type Row, type RowTable } from './row.ts';

const changes = (reason: string, more?: Row): Row => does('services', reason, more);

const FLAGS = `-aflqstvH -n= --all --quiet --latest --size --no-trunc --no-stream --digests --follow --timestamps --details --human
  --verbose --services --no-color --filter= --format= --last= --tail= --since= --until= --type= --status=`;
const REPORTS: Row = { flags: FLAGS, operands: 'text...' };

const LIST_CONTAINERS: Row = {
  flags: `${FLAGS} -f=`,
  check(call, options) {
    const narrowed =
      has(options, '-n -l --last --latest') ||
      valuesOf(options, '-f --filter').some((filter) => filter !== 'status=running');
    const onlyIds =
      has(options, '-q --quiet') ||
      valuesOf(options, '--format').some((format) => /^\{\{ ?\.(?:ID|Names) ?\}\}$/.test(format));
    if (onlyIds) call.output = narrowed ? WORD : EVERY_CONTAINER;
    else if (!narrowed && !has(options, '--format')) call.output = CONTAINER_TABLE;
  },
};

const STOP_CONTAINERS: Row = changes('stops or removes containers', {
  flags: '* --all',
  check(call, options) {
    const every = options.operands.includes(EVERY_CONTAINER) || (has(options, '-a --all') && !has(options, '--filter'));
    if (every) raise(call, 4, 'stops or removes every container');
  },
});

/** A format that takes the variables, the settings that hold them, or the whole (`.` or `$`); or one that is not known. */
const SHOWS_ALL = /Env|Spec|\.Config\b(?!\.)|[\s{(|]\.(?!\w)|\$(?![\w.])|^json$|[\x00-\x03]/;

const INSPECT: Row = {
  flags: `${FLAGS} -f=`,
  operands: 'text...',
  check(call, options) {
    const formats = valuesOf(options, '-f --format');
    const picksFields = formats.length > 0 && !formats.some((format) => SHOWS_ALL.test(format));
    if (!picksFields) note(call, 'secrets', "shows a container's variables, which may hold secrets");
  },
};

const CONTAINER_VERBS: RowTable = {
  'ps ls list': LIST_CONTAINERS,
  'logs stats port diff': REPORTS,
  // Further operands are options of `ps`.
  top: { operands: 'text' },
  inspect: INSPECT,
  'stop kill rm': STOP_CONTAINERS,
  'run exec': changes('runs a command in a container', { traits: ['wide'] }),
};

const COMPOSE: Row = changes('changes containers', {
  flags: '-fp= --file= --project-name= --profile=',
  traits: ['system'],
  verbs: { 'ps ls logs top images port version': REPORTS },
});

export const CONTAINERS: RowTable = {
  'docker podman nerdctl': changes('changes containers or images', {
    about: '-v',
    traits: ['system'],
    verbs: {
      ...CONTAINER_VERBS,
      'images info version history events': REPORTS,
      container: changes('changes containers', { verbs: CONTAINER_VERBS }),
      service: changes('changes services', { verbs: { 'ls list ps logs': REPORTS, inspect: INSPECT } }),
      'image volume network context system node stack plugin buildx pod': changes('changes containers or their data', {
        verbs: { 'ls list ps inspect history df info show logs version': REPORTS },
      }),
      compose: COMPOSE,
      'pull push login search': does('network', 'uses the network'),
    },
  }),
  'docker-compose podman-compose': COMPOSE,
  'kubectl oc': does('network', 'works on a cluster', {
    flags: '-n= --namespace= --context=',
    traits: ['system'],
    verbs: {
      'get describe logs top explain events api-resources api-versions cluster-info': does(
        'network',
        'asks a cluster over the network',
      ),
      version: does('network', 'asks a cluster over the network', {
        flags: '-o= --client --short --output=',
        unless: '--client',
      }),
      config: does('services', 'changes or shows cluster settings', {
        verbs: { 'current-context get-contexts get-clusters': { operands: 'text...' } },
      }),
      delete: does('network', 'deletes things from a cluster', {
        flags: '* -nl= --all --namespace= --selector= --context=',
        check(call, options) {
          const everywhere =
            has(options, '-A --all-namespaces') || /^(?:ns|namespaces?|nodes?)$/.test(options.operands[0] ?? '');
          if (has(options, '--all') && everywhere && !has(options, '--dry-run'))
            raise(call, 4, 'removes every workload of a cluster');
        },
      }),
    },
  }),
  'helm minikube kind terraform tofu pulumi vagrant': does('network', 'works on infrastructure', {
    about: 'version',
    verbs: {},
  }),
};
