(ns muster.channel
  "The worker's side of the protocol. A channel is made of the JVM's own classes only, so that projects with
  their own copies of Clojure can share it."
  (:import (java.io Writer)
           (java.util.concurrent.atomic AtomicInteger)))

(def ^:private mark (System/getenv "MUSTER_MARK"))
(def ^:private stdout System/out)
(def ^:private stderr System/err)
(def ^:private kept 65536)

(defn- write-json [^Writer out value]
  (cond
    (map? value) (do (.write out "{")
                     (doseq [[at [k v]] (map-indexed vector (filter (comp some? val) value))]
                       (when (pos? at) (.write out ","))
                       (write-json out k)
                       (.write out ":")
                       (write-json out v))
                     (.write out "}"))
    (sequential? value) (do (.write out "[")
                            (doseq [[at v] (map-indexed vector value)]
                              (when (pos? at) (.write out ","))
                              (write-json out v))
                            (.write out "]"))
    (number? value) (.write out (str value))
    :else (do (.write out "\"")
              (doseq [c (name value)]
                (if (or (< (int c) 32) (= c \") (= c \\))
                  (.write out (format "\\u%04x" (int c)))
                  (.write out (int c))))
              (.write out "\""))))

(defn tell [[^Writer out] message]
  (write-json out message)
  (.write out "\n")
  (.flush out))

(defn- shorten [text]
  (if (> (count text) (* 2 kept))
    (str (subs text 0 kept) "\n[cut]\n" (subs text (- (count text) kept)))
    text))

(defn end
  "Gives a result, after a marker that ends its output."
  [[_ ^AtomicInteger marks :as channel] id outcome]
  (let [number (when (seq mark) (.incrementAndGet marks))]
    (.flush ^Writer *out*)
    (.flush ^Writer *err*)
    (when number
      (doseq [^java.io.PrintStream stream [stdout stderr]]
        (.print stream (str mark (format "%08x" number)))
        (.flush stream)))
    (tell channel (assoc outcome :type :end :id id :mark number :message (shorten (:message outcome))))))

(defn explain
  "An exception and its causes, with those frames of the last that are not Clojure's or muster's own."
  [^Throwable error]
  (let [causes (take 10 (take-while some? (iterate #(.getCause ^Throwable %) error)))
        frames (->> (.getStackTrace ^Throwable (last causes))
                    (remove #(re-find #"^(clojure|muster|java|jdk)\." (.getClassName ^StackTraceElement %)))
                    (take 20))]
    (apply str (concat (interpose "\nCaused by: " causes) (map #(str "\n    at " %) frames)))))

(defn required
  "The var of a qualified symbol, as `requiring-resolve` gives it from Clojure 1.10 on."
  [qualified]
  (require (symbol (namespace qualified)))
  (resolve qualified))

(defn failure [kind error]
  {:status :failed :kind kind :message (if (string? error) error (explain error))})
