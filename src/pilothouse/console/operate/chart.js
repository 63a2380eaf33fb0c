// One figure over time, as bars or a line. Each point is [since, until, value or null, its text].
export default {
  props: { points: Array, line: Boolean, label: String, top: Number, topText: String },
  data: () => ({ pointed: null }),
  template: `
    <div class="chart" role="img" :aria-label="label" @mouseleave="pointed = null">
      <div class="chart-scale">
        <span>{{ topText }}</span>
        <span v-if="pointed">{{ range(pointed) }} <b>{{ pointed[3] }}</b></span>
      </div>
      <svg :viewBox="'0 0 ' + points.length + ' 100'" preserveAspectRatio="none">
        <path class="grid" :d="[0, 50, 100].map((y) => 'M0 ' + y + 'H' + points.length).join('')" />
        <template v-if="line">
          <path class="area" :d="area" />
          <path class="curve" :d="'M' + corners.join('L')" v-if="corners.length" />
          <path class="dots" :d="corners.map((it) => 'M' + it + 'h0').join('')" />
        </template>
        <g v-for="(point, x) in points" @mouseenter="pointed = point">
          <rect class="slot" :x="x" width="1" height="100" />
          <rect v-if="!line" class="value" :x="x + 0.15" width="0.7" :y="y(point[2])" :height="100 - y(point[2])" />
        </g>
      </svg>
      <div class="chart-scale"><span v-for="tick in ticks">{{ tick }}</span></div>
    </div>`,
  computed: {
    known() {
      return this.points.map((point, x) => [x + 0.5, point[2]]).filter(([, value]) => value !== null);
    },
    corners() {
      return this.known.map(([x, value]) => `${x} ${this.y(value)}`);
    },
    area() {
      return this.known.length ? `M${this.known[0][0]} 100L${this.corners.join("L")}V100Z` : "";
    },
    ticks() {
      const [since, until] = [this.points[0][0], this.points.at(-1)[1]];
      const parts = until - since > 2 * 86400 ? { month: "short", day: "numeric" } : { timeStyle: "short" };
      return [since, (since + until) / 2, until].map((at) => this.format(parts).format(at * 1000));
    },
  },
  methods: {
    y(value) {
      return 100 - (100 * (value ?? 0)) / (this.top || 1);
    },
    format(parts) {
      return new Intl.DateTimeFormat(document.documentElement.lang, { ...parts, hourCycle: "h23" });
    },
    range([since, until]) {
      const parts = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" };
      return this.format(parts).formatRange(since * 1000, until * 1000);
    },
  },
};
