export {
  truncateToWidth as truncate,
  visibleWidth as widthOf,
  wrapTextWithAnsi as wrap,
} from '@earendil-works/pi-tui/dist/utils.js';
