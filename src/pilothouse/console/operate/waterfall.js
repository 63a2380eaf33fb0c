// A run's steps on a time line. Only the rows in view are drawn. A row is as `waterfall.py` makes it.
const ROW = 28;
const SPARE = 10;

export default {
  props: { rows: Array, selected: String, label: String },
  emits: ["choose"],
  data: () => ({ top: 0, chosen: null }),
  template: `
    <div class="waterfall" role="listbox" tabindex="0" :aria-label="label" @keydown="move"
         :aria-activedescendant="shown.some(([at]) => at === place) ? idOf(place) : null"
         @scroll="top = $el.scrollTop">
      <div :style="{ height: rows.length * ${ROW} + 'px', paddingTop: first * ${ROW} + 'px' }">
        <div v-for="[at, [key, depth, look, name, note, left, width]] in shown" :key="key" :id="idOf(at)" role="option"
             :aria-selected="at === place" :aria-posinset="at + 1" :aria-setsize="rows.length" :class="look"
             @click="choose(at)">
          <span class="clip mono" :style="{ paddingLeft: Math.min(depth, 8) * 12 + 'px' }" :title="name">{{ name }}</span>
          <span class="track"><i :style="{ left: left + '%', width: width + '%' }"></i></span>
          <span class="clip">{{ note }}</span>
        </div>
      </div>
    </div>`,
  computed: {
    first() {
      return Math.max(0, Math.floor(this.top / ROW) - SPARE);
    },
    shown() {
      const end = this.first + Math.ceil(innerHeight / ROW) + 2 * SPARE;
      return this.rows.slice(this.first, end).map((row, offset) => [this.first + offset, row]);
    },
    place() {
      return this.rows.findIndex(([key]) => key === (this.chosen ?? this.selected));
    },
  },
  mounted() {
    this.reveal(this.place);
  },
  methods: {
    idOf(at) {
      return `${this.$attrs.id}-${at}`;
    },
    choose(at) {
      this.chosen = this.rows[at][0];
      this.$emit("choose", this.chosen);
    },
    move(event) {
      const by = { ArrowDown: 1, ArrowUp: -1, PageDown: 15, PageUp: -15, End: Infinity, Home: -Infinity }[event.key];
      if (!by || !this.rows.length) return;
      event.preventDefault();
      const at = Math.max(0, Math.min(this.rows.length - 1, this.place + by));
      this.choose(at);
      this.reveal(at);
    },
    reveal(at) {
      const box = this.$el;
      box.scrollTop = Math.min(at * ROW, Math.max(box.scrollTop, (at + 1) * ROW - box.clientHeight));
    },
  },
};
